// Package tutorial tests docs/tutorial.md. It saves the page's files, runs its commands
// against PostgreSQL, and compares their output with what the page shows.
package tutorial
