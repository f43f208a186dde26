// Package compat has only tests. They open files that were written in format version 1, and that never change.
package compat
