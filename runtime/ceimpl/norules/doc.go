// Package norules is empty. Code that the first release generated imports it, and the compiler
// has to find it to reach the error that says to regenerate that code. See ceimpl.IsAtLeastVersion1.
package norules
