// Package webhooks exchanges signed events over loopback with the Standard Webhooks
// library for Python. Its tests have the build tag interop, and need setup.sh.
package webhooks
