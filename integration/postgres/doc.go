// Package postgres tests package cepg against real servers, and times it beside
// Watermill and River. All of it needs the build tag interop, and setup.sh.
package postgres
