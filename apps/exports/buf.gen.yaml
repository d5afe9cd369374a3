version: v2
clean: true
inputs:
  - directory: .
    paths:
      - proto/google
      - proto/hexad
      - node_modules/google-proto-files/google/rpc/error_details.proto
    exclude_paths: [proto/hexad/testing]
plugins:
  - local: protoc-gen-es
    out: dist/exports/contracts
    include_imports: true
    strategy: all
    opt: [target=js+dts, import_extension=js]
