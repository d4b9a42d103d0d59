package workshop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/view/textview"
)

// Tutor does what a learner asks in their folder, and tells them what came of it.
type Tutor struct {
	*Folder
	Out, Progress io.Writer
}

// Connect returns the server, which it may have to start.
type Connect func() (*pg.Server, error)

// Current returns the exercise whose folder the learner is in, or else the first
// that has not passed, or else the last.
func (t Tutor) Current() *Exercise {
	offered := t.offered()
	return cmp.Or(t.enclosingExercise(), t.next(offered[0]), offered[len(offered)-1])
}

func (t Tutor) offered() []*Exercise {
	return slices.DeleteFunc(slices.Clone(Exercises()), func(e *Exercise) bool { return !t.offers(e) })
}

// List shows every exercise and its status.
func (t Tutor) List() error {
	table := textview.Table{
		Header: []string{"", "exercise", "minutes", "status", "file"}, Right: []bool{true, false, true},
	}
	passed, offered := 0, t.offered()
	for _, e := range offered {
		status := t.Status(e)
		if status == Passed {
			passed++
		}
		table.Rows = append(table.Rows,
			[]string{strconv.Itoa(e.Number), e.Title, strconv.Itoa(e.Minutes), string(status), t.Path(e, e.File)})
	}
	summary := fmt.Sprintf("%d of %d passed. %s", passed, len(offered), t.nextStep(offered[0]))
	return t.print(table, textview.Paragraph(summary))
}

// Check checks the learner's answer to e. It asks for the server only if the answer can run.
func (t Tutor) Check(ctx context.Context, e *Exercise, connect Connect) (passed bool, err error) {
	answer, err := t.answer(e)
	if err != nil {
		return false, err
	}
	attempt, err := e.Attempt(t.Path(e, e.File), answer)
	if err != nil {
		return false, err
	}
	server, err := connect()
	if err != nil {
		return false, err
	}
	outcome, err := attempt.Check(ctx, server, t.Progress)
	if err != nil {
		return false, err
	}

	if outcome.Passed() {
		if err := t.writeProgress(e.Name+passedFile, answer); err != nil {
			return false, err
		}
		return true, t.print(append(outcome.blocks(e),
			textview.Paragraph("What you learned: "+e.Learned), textview.Paragraph(t.nextStep(e)))...)
	}
	if t.Status(e) == Passed { // under an earlier release's rules
		if err := t.clearProgress(e.Name + passedFile); err != nil {
			return false, err
		}
	}
	if e.Kind == Prediction && t.Status(e) == Untouched {
		// The measured figures are the answer, and checking the untouched file should not give it away.
		outcome = &Outcome{Note: "The run does not match the numbers that the file began with. " +
			"Put in your own, and check again to see what was measured."}
	}
	blocks := outcome.blocks(e)
	if t.readProgress(failedFile) == nil {
		blocks = append(blocks, textview.Lead(
			"Nothing is broken: an exercise is meant to fail until you have put the right answer in its file."))
	}
	if err := t.print(append(blocks, textview.Terms{
		{Name: "Read", Meaning: t.Path(e, readme)},
		{Name: "Edit", Meaning: t.Path(e, e.File)},
		{Name: "Stuck?", Meaning: fmt.Sprint("lab workshop hint ", e.Number)},
	})...); err != nil {
		return false, err
	}
	return false, t.writeProgress(failedFile, []byte("yes\n"))
}

// Hint shows the hints so far, and one more.
func (t Tutor) Hint(e *Exercise) error {
	shown := min(t.hintsShown(e)+1, len(e.Hints))
	blocks := textview.Document{e.heading("")}
	for i, hint := range e.Hints[:shown] {
		name := fmt.Sprintf("Hint %d of %d", i+1, len(e.Hints))
		blocks = append(blocks, textview.Terms{{Name: name, Meaning: hint}})
	}
	more := fmt.Sprint("For another: lab workshop hint ", e.Number)
	if shown == len(e.Hints) {
		more = fmt.Sprint("That was the last. For an answer: lab workshop solution ", e.Number)
	}
	if err := t.print(append(blocks, textview.Paragraph(more))...); err != nil {
		return err
	}
	return t.writeProgress(e.Name+hintsFile, []byte(strconv.Itoa(shown)))
}

// Solve puts the solution in the learner's file.
func (t Tutor) Solve(e *Exercise) error {
	return t.put(e, e.Solution(), fmt.Sprint("now holds the solution. To run it: lab workshop check ", e.Number))
}

// Reset puts the starter in the learner's file, and begins the hints again.
func (t Tutor) Reset(e *Exercise) error {
	if err := t.put(e, e.Starter(), "is as it began."); err != nil {
		return err
	}
	return t.clearProgress(e.Name + hintsFile)
}

func (t Tutor) put(e *Exercise, data []byte, state string) error {
	copied, err := t.replace(e, data)
	if copied != "" {
		fmt.Fprintln(t.Out, "Your version is saved as", humanize.Text(copied))
	}
	if err == nil {
		_, err = fmt.Fprintln(t.Out, t.Path(e, e.File), state)
	}
	return err
}

// nextStep says what to do next, looking from this exercise on.
func (t Tutor) nextStep(from *Exercise) string {
	switch next := t.next(from); {
	case next == nil && len(t.offered()) < len(Exercises()):
		return "You have finished the workshop. To add its optional second part, run this in its top folder: " +
			"lab workshop init ."
	case next == nil:
		return "You have finished the workshop. To see these losses over a whole day: lab run"
	case next.inPartTwo() && !from.inPartTwo():
		return "You have finished part one. Part two is optional, and goes on in " + t.Path(next, readme)
	default:
		return "Next, read " + t.Path(next, readme)
	}
}

func (t Tutor) print(blocks ...textview.Block) error {
	return textview.Document(blocks).Write(t.Out, textview.Terminal)
}
