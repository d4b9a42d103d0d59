package main

import "github.com/spf13/cobra"

func adviseCommand() *cobra.Command { return &cobra.Command{Use: "advise", Hidden: true} }
