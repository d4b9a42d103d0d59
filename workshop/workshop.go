// Package workshop holds the exercises, as data. An exercise is a numbered folder:
//
//	README.md       the story and the task
//	NAME.*          the starter, which the learner edits
//	solution.*      an answer that passes
//	scenario.yaml   the writes, and the capture that the answer adjusts
//	worst-*.yaml    more scenarios, with the rules that must hold in each
//	exercise.yaml   what may be set, the goal, the budget, the hints and the lesson
//
// Learners are given the first two. internal/study/workshop reads the rest.
// A consumer's exercise names trials of the scorecard in place of a scenario, a goal and a budget.
//
// Any other's worst case is a text/template, so that it can aim at the answer's own timing:
// {{before 3 0.5}} is half a second before the answer's third poll.
package workshop

import "embed"

// Files holds the exercises' folders, and the README that stands above them.
//
//go:embed README.md [0-9]*
var Files embed.FS
