// Package pipelines holds the built-in pipelines: real tools, each with the least glue that lets the lab run it.
// A folder is one tool, and each NAME.yaml in it an ordinary pipeline file. Copy a folder to begin yours.
package pipelines

import "embed"

// Files holds the folders.
//
//go:embed */*
var Files embed.FS

// Scorecard is the published scorecard of them all, as lab scorecard --format json writes one.
//
//go:embed scorecard.json
var Scorecard []byte
