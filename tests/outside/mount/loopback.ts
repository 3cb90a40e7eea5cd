// Preloaded into the everything server, which would listen on a fixed port of every interface.
import { Server } from "node:http";
import { type AddressInfo, Server as Listener } from "node:net";

Server.prototype.listen = function (this: Server) {
  this.once("listening", () => console.log(`port ${(this.address() as AddressInfo).port}`));
  Listener.prototype.listen.call(this, { host: "127.0.0.1", port: 0 });
  return this;
};
