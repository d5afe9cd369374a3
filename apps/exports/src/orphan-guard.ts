// Loaded into the server that startHexad starts. Its input ends when the tests' process does, however that ends.
process.stdin
  .on("end", () => process.kill(process.pid))
  .resume()
  .unref();
