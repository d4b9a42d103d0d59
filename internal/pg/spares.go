package pg

import (
	"sync"
)

// Spares keeps the folders of closed throwaways for later ones, which then write only the files that have changed.
// Each still starts as initdb left it. The zero value is ready for use, and nil keeps nothing.
type Spares struct {
	mu      sync.Mutex
	folders []*folder
}

// take returns a spare folder, or else a new one.
func (s *Spares) take() (*folder, error) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if last := len(s.folders) - 1; last >= 0 {
			f := s.folders[last]
			s.folders = s.folders[:last]
			return f, nil
		}
	}
	return newFolder()
}

// put takes the folder of a server that has stopped.
func (s *Spares) put(f *folder) error {
	if s == nil {
		return f.remove()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folders = append(s.folders, f)
	return nil
}

// Close removes the folders, once their servers are closed. The next lab sweeps any that it cannot.
func (s *Spares) Close() {
	for _, f := range s.folders {
		_ = f.remove()
	}
	s.folders = nil
}
