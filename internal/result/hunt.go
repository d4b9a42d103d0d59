package result

// Hunt is what a search for a failure came to, in the shape of its JSON.
type Hunt struct {
	// Found says that the pipeline broke its promise. Without that, a Finding is a scenario that it gets no score in.
	Found    bool   `json:"found"`
	Pipeline string `json:"pipeline"`
	Version  string `json:"version,omitempty"`
	Postgres string `json:"postgres,omitempty"`
	Seed     uint64 `json:"seed"`
	// Seconds is how long the search took, without the shrinking.
	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted,omitempty"`

	// Runs counts those of the search. Cases, Changes and Covered leave out the Unjudged among them.
	Runs     int   `json:"runs"`
	Unjudged int   `json:"unjudged_runs"`
	Cases    int   `json:"cases"`
	Changes  int64 `json:"changes"`
	// Retried counts the runs that had no score at their first try.
	Retried int `json:"retried_runs"`
	// Steps and Faults count those of the Finding, or with none all that were tried.
	Steps    int `json:"steps"`
	Faults   int `json:"faults"`
	Unstruck int `json:"unstruck_faults"`
	// Accepted names the known failures, and AcceptedRuns counts the runs that had only those.
	Accepted     []string `json:"accepted,omitempty"`
	AcceptedRuns int      `json:"accepted_runs"`

	Finding *Finding  `json:"finding,omitempty"`
	Covered []Covered `json:"covered"`
}

// Covered is how often a hunt has tried one kind of step, fault, moment or table.
type Covered struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Count int64  `json:"count"`
}

// Finding is the smallest scenario that a hunt has seen go wrong.
type Finding struct {
	// These are as a Trial's.
	Cause  string   `json:"cause"`
	Why    string   `json:"why"`
	Story  string   `json:"story,omitempty"`
	Remedy string   `json:"remedy,omitempty"`
	Faults []string `json:"faults,omitempty"`
	Run    string   `json:"run,omitempty"`

	// Number is that of the run that it was shrunk from. CutShort says that shrinking was stopped before its end.
	Number   int  `json:"found_in_run"`
	CutShort bool `json:"cut_short,omitempty"`
	// It went wrong again in FailedAgain of so many Reruns.
	FailedAgain int `json:"failed_again"`
	Reruns      int `json:"reruns"`
	// Scenario is its YAML, File where that is saved, and Command repeats it.
	Scenario string `json:"scenario"`
	File     string `json:"file,omitempty"`
	Command  string `json:"command,omitempty"`
	// Kinds is what it has besides plain writes, joined by +.
	Kinds string `json:"kinds"`
}

// Outcome is Pass only for a hunt that ran to its end, and judged more than its one plain write.
func (h *Hunt) Outcome() Outcome {
	switch {
	case h.Found:
		return Fail
	case h.Finding != nil, h.Interrupted, h.Runs-h.Unjudged < 2:
		return Unknown
	}
	return Pass
}
