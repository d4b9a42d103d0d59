package main

import "github.com/spf13/cobra"

func huntCommand() *cobra.Command { return &cobra.Command{Use: "hunt", Hidden: true} }
