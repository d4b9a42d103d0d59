//go:build unix

package main

import "context"

func (b *benchmark) compare(context.Context) error { return nil }
