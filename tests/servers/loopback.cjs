// Preloaded into servers that pass no host to `listen`, and would bind every interface. The public `listen` cannot be
// wrapped: with a host it binds later, and the conformance runner reads its port at once.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  return address ? bind.call(this, address, port, family, ...rest) : bind.call(this, "127.0.0.1", port, 4, ...rest);
};
