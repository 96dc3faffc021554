import { once } from "node:events";
import http from "node:http";
import { onTestFinished } from "vitest";

/** A server on a free loopback port, until the test ends. `answer` also gets the request's number, from 1. */
export async function loopbackServer(answer) {
  const requests = [];
  const server = http.createServer((request, response) => {
    const count = requests.push(request);
    request.resume().on("end", () => answer(request, response, count));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}
