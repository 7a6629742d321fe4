// Package toolchain tests the ways in which users install and run the plugin.
package toolchain
