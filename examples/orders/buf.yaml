# Run `protoc-gen-cloudevents include include` first, to write the second module.
version: v2
modules:
  - path: proto
  - path: include
