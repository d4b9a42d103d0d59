//go:build unix

package main

import "context"

func (b *benchmark) hunt(context.Context) error { return nil }
