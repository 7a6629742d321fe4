// Package contract tests the breaking-change check and the catalogues against
// generated code, a JSON Schema validator and the official AsyncAPI parser.
package contract
