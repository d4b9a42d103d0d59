package textview

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// JUnit is the XML that CI servers show as tests. Only a scorecard has it.
const JUnit Format = "junit"

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each pipeline. It has a failure or an error just when the scorecard is no pass.
func writeJUnit(w io.Writer, card *result.Scorecard) error {
	var root struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for i := range card.Pipelines {
		root.Suites = append(root.Suites, junitSuiteOf(&card.Pipelines[i]))
	}
	text, err := xml.MarshalIndent(root, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func junitSuiteOf(p *result.ScoredPipeline) junitSuite {
	suite := junitSuite{Name: wording.NameAndVersion(p)}
	for _, t := range p.Trials {
		c := junitCase{Name: t.Name, Class: p.Name}
		message := &junitMessage{t.Why, strings.Join(wording.TrialStory(&t), "\n")}
		switch {
		case t.Verdict == result.NotApplicable:
			c.Skipped, suite.Skipped = &junitMessage{Message: t.Why}, suite.Skipped+1
		case t.Accepted && t.Troubled():
			message.Message = "Accepted. " + t.Why
			c.Skipped, suite.Skipped = message, suite.Skipped+1
		case t.Verdict == result.Fail:
			c.Failure, suite.Failures = message, suite.Failures+1
		case t.Scoreless():
			c.Error, suite.Errors = message, suite.Errors+1
		}
		suite.Cases = append(suite.Cases, c)
	}
	if p.Count(result.NotApplicable) == len(p.Trials) {
		none := junitCase{Name: "some trial applies", Class: p.Name, Error: &junitMessage{Message: wording.Score(p)}}
		suite.Cases, suite.Errors = append(suite.Cases, none), 1
	}
	suite.Tests = len(suite.Cases)
	return suite
}
