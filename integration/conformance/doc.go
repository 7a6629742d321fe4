// Package conformance runs protovalidate's conformance suite through generated validators.
// The code under test is generated from the suite's own descriptors when the test runs.
package conformance
