version: v2
clean: true
inputs:
  - directory: .
    paths:
      - proto/etcdserverpb
      - proto/google
      - proto/grpc
      - proto/hexad
      - node_modules/google-proto-files/google/rpc/error_details.proto
plugins:
  - local: protoc-gen-es
    out: libs/contracts/src/gen
    strategy: all
    include_imports: true
    opt: [target=ts, import_extension=ts]
  - local: [node, scripts/protoc-gen-comments.js]
    out: libs/contracts/src/gen
    strategy: all
