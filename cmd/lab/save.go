package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
)

const unfinishedFile = "unfinished.json"

// runAndSave runs a scenario and publishes its folder, or that of an audit with no score. DSN is a given server's.
func runAndSave(
	ctx context.Context, server *pg.Server, dsn string, s *scenario.Scenario, draft *saved.Draft,
	options experiment.Options,
) error {
	if s.Pipeline != nil {
		s.Pipeline.Log = new(pipeline.Log)
	}
	var guard guard
	if !server.Throwaway && (s.Pipeline != nil || slices.ContainsFunc(s.Captures, s.NeedsPermanentSlot)) {
		options.Began = func(run string) error { return guard.start(dsn, run) }
	}
	err := experiment.Run(ctx, server, s, draft, options)
	guard.dismiss()
	switch {
	case err == nil:
		return save(ctx, draft, s)
	case s.Pipeline != nil && ctx.Err() == nil && !isUsage(err):
		return leaveUnfinished(draft, s.Pipeline.Log, err)
	}
	return err
}

// save adds the stories, the scenario and the page to a finished run, and publishes its folder.
func save(ctx context.Context, draft *saved.Draft, s *scenario.Scenario) error {
	if err := explain.AddStories(ctx, &draft.Run); err != nil {
		return err
	}
	if err := explain.KeepAnswer(ctx, draft); err != nil {
		return err
	}
	for _, file := range s.Files() {
		if err := draft.Attach(file.Name, file.Write); err != nil {
			return err
		}
	}
	article, err := htmlview.Report(ctx, &draft.Run)
	if err != nil {
		return err
	}
	if err := draft.Attach(htmlview.File, article.Write); err != nil {
		return err
	}
	return draft.Save()
}

// leaveUnfinished publishes what an audit with no score has seen, and adds to its error where that is.
func leaveUnfinished(draft *saved.Draft, log *pipeline.Log, cause error) error {
	seen, began := errors.AsType[*experiment.Unfinished](cause)
	if !began && draft.Result == nil { // with a result, it failed only in scoring or in cleaning up
		return cause
	}
	err := errors.Join(log.Save(draft.Attach), draft.Attach(unfinishedFile, func(w io.Writer) error {
		return textview.WriteJSON(w, &struct {
			Cause string `json:"error"`
			*experiment.Unfinished
		}{withoutPasswords(cause), seen})
	}))
	if err == nil {
		err = draft.Publish()
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w\nThere is no score. The pipeline's log and what was seen are in %s", cause, draft.Dir)
}
