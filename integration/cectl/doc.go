// Package cectl tests the built cectl program against real servers, and times it beside kcat.
package cectl
