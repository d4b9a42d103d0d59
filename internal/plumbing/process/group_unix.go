//go:build unix

package process

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Group is a process group. Its leader is a shell that waits on a pipe from the
// lab, and signals the group when that closes, as it does when the lab dies.
type Group struct {
	leader *exec.Cmd
	pipe   io.WriteCloser
	last   syscall.Signal
	// tag is a variable in the environment of every process, by which Linux finds a daemon that has left the group.
	tag string

	mu     sync.Mutex
	closed bool
	// lastSeen are the members that the latest search found.
	lastSeen []int
}

// NewGroupEndedBy is [NewGroup] for programs that must clean up: at its end they get last, not SIGKILL.
func NewGroupEndedBy(last syscall.Signal) (*Group, error) {
	const script = `trap '' HUP INT QUIT TERM; echo; read -r line && exit
		kill -$1 $(grep -ls $2 /proc/[0-9]*/environ | cut -d/ -f3) 0`
	tag := "CDCLAB_GROUP_" + rand.Text() + "=1"
	leader := exec.Command("/bin/sh", "-c", script, "cdclab", strconv.Itoa(int(last)), tag)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, inErr := leader.StdinPipe()
	ready, outErr := leader.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	g := &Group{leader: leader, pipe: pipe, last: last, tag: tag}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Start starts cmd in the group, and the caller waits for it. If cmd has a
// context, the end of that interrupts the whole group.
func (g *Group) Start(cmd *exec.Cmd) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return errClosed
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.leader.Process.Pid
	cmd.Env = append(cmd.Environ(), g.tag)
	if cmd.Cancel != nil {
		cmd.Cancel = func() error { g.Interrupt(); return nil }
	}
	return cmd.Start()
}

// Interrupt sends SIGTERM to every process.
func (g *Group) Interrupt() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed { // once the leader is reaped, the number may be another group's
		g.signal(syscall.SIGTERM)
	}
}

// Close ends every process at one stroke, and returns once they are gone. It may be called again.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.closed = true
		g.signal(g.last)
		_, _ = io.WriteString(g.pipe, "\n") // spares the leader its search, unless it has just been killed
		_, _ = g.pipe.Close(), g.leader.Wait()
		g.awaitExit()
	}
}

func (g *Group) signal(signal syscall.Signal) {
	inside, daemons := g.members(allProcesses())
	g.lastSeen = slices.Concat(inside, daemons)
	for _, pid := range append(daemons, -g.leader.Process.Pid) {
		_ = syscall.Kill(pid, signal) // it may have gone
	}
}

// Occupied reports whether a process that Start began, or one of theirs, is running. Only Linux can tell.
func (g *Group) Occupied() bool { return slices.Concat(g.members(allProcesses())) != nil }

// running is Occupied, once the leader has gone. Where there is no /proc, a signal tells.
func (g *Group) running() bool {
	// A search of every process is slow, so it waits until the known ones have gone.
	if g.lastSeen = slices.Concat(g.members(g.lastSeen)); g.lastSeen == nil {
		g.lastSeen = slices.Concat(g.members(allProcesses()))
	}
	return g.lastSeen != nil || runtime.GOOS != "linux" && syscall.Kill(-g.leader.Process.Pid, 0) == nil
}

func allProcesses() (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		pids = append(pids, pid)
	}
	return pids
}

// members picks the group's processes, but for the leader. It leaves out zombies: the caller may reap its own only
// after Close, and in a container nobody may ever reap an orphan.
func (g *Group) members(pids []int) (inside, daemons []int) {
	for _, pid := range pids {
		folder := "/proc/" + strconv.Itoa(pid)
		switch group, err := syscall.Getpgid(pid); {
		case err != nil, group == 0, pid == g.leader.Process.Pid: // it has gone, or is the kernel's
		case group == g.leader.Process.Pid:
			if alive(folder) {
				inside = append(inside, pid)
			}
		default: // a zombie has no environment
			if env, _ := os.ReadFile(folder + "/environ"); bytes.Contains(env, []byte(g.tag)) {
				daemons = append(daemons, pid)
			}
		}
	}
	return inside, daemons
}

func alive(folder string) bool {
	const state, threads = 0, 17             // the fields after the name, as in proc(5)
	stat, _ := os.ReadFile(folder + "/stat") // empty if the process has just gone
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return len(fields) > threads && (fields[state] != "Z" || fields[threads] != "1")
}

// AfterDeath has cmd run if the lab dies before it calls cancel. The command gets no input, and its output is dropped.
func AfterDeath(cmd *exec.Cmd) (cancel func(), _ error) {
	const script = `trap '' HUP INT QUIT TERM; read -r line && exit; trap - HUP INT QUIT TERM; exec "$@"`
	waiter := exec.Command("/bin/sh", append([]string{"-c", script, "cdclab"}, cmd.Args...)...)
	waiter.Dir, waiter.Env, waiter.SysProcAttr = cmd.Dir, cmd.Env, &syscall.SysProcAttr{Setpgid: true}
	pipe, err := waiter.StdinPipe()
	if err == nil {
		err = waiter.Start()
	}
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		_, _ = io.WriteString(pipe, "\n") // it fails only if the shell has gone already
		_ = waiter.Wait()
	}), nil
}
