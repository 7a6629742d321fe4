// Package bench times this project beside its peers. Benchmarks are named
// Work/case/implementation, which is what the table command expects.
package bench
