import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../../../test/support/cli.ts";
import { type FrontOptions, startFront } from "./front.ts";

const TOKEN = "a-token-of-enough-length";

/** A front whose API echoes the event that it was given. */
async function echoing(options: Partial<FrontOptions> = {}) {
  const api = async (event: unknown) => ({ statusCode: 200, headers: {}, body: JSON.stringify(event) });
  const front = await startFront({ port: 0, api, ...options });
  onTestFinished(() => front.close());
  const send = (path: string, { body, ...init }: http.RequestOptions & { body?: Buffer } = {}) =>
    new Promise<{ status?: number; text: string; headers: http.IncomingHttpHeaders }>((resolve, reject) => {
      const request = http.request(front.url, { path, ...init }, async (response) => {
        resolve({ status: response.statusCode, text: (await response.toArray()).join(""), headers: response.headers });
      });
      request.on("error", reject).end(body);
    });
  return { front, send };
}

test("a request reaches the API as an HTTP API event, with its bytes as they were", async () => {
  const { front, send } = await echoing();
  expect(front.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const path = `/belayer/blobs/${"0".repeat(64)}`;
  const { text } = await send(`${path}?a=b?c`, { method: "PUT", body: Buffer.of(0, 255) });
  expect(JSON.parse(text)).toMatchObject({
    rawPath: path,
    rawQueryString: "a=b?c",
    body: "AP8=",
    isBase64Encoded: true,
  });
  expect((await send("/v2/jobs")).status).toBe(404);
});

test("another site's page is refused, by its Host or by its Origin", async () => {
  const { front, send } = await echoing();
  const status = async (headers: Record<string, string>) => (await send("/jobs", { headers })).status;
  for (const host of ["site.example", "127.0.0.1.site.example", "localhost.site.example:8081"]) {
    expect(await status({ host }), host).toBe(403);
  }
  for (const origin of ["http://site.example", "null", "http://127.0.0.1:1"]) {
    expect(await status({ origin }), origin).toBe(403);
  }
  expect(await status({ origin: front.url })).toBe(200);
  for (const host of ["localhost:9000", "[::1]:9000"])
    expect(await status({ host, origin: `http://${host}` })).toBe(200);
});

test("any but a loopback address needs a token, which every route then asks for", async () => {
  await expect(echoing({ host: "0.0.0.0" })).rejects.toThrow("BELAYER_TOKEN");
  await expect(echoing({ token: "short" })).rejects.toThrow("at least 16");
  const { send } = await echoing({ token: TOKEN });
  for (const authorization of ["", TOKEN, `Bearer ${TOKEN}x`]) {
    expect((await send("/jobs", { headers: { authorization } })).status).toBe(401);
  }
  const headers = { authorization: `Bearer ${TOKEN}`, host: "belayer.example" };
  expect((await send("/jobs", { headers })).status).toBe(200);
  expect((await send("/jobs", { headers: { ...headers, origin: "http://site.example" } })).status).toBe(403);
});

test("a body over the limit is a 413, whether or not its length is announced", async () => {
  const { send } = await echoing();
  for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
    const sent = (sizeBytes: number) =>
      send("/belayer/jobs", { method: "POST", headers, body: Buffer.alloc(sizeBytes) });
    expect((await sent(2 ** 20 + 1)).status).toBe(413);
    expect((await sent(2 ** 20)).status).toBe(200);
  }
});

test("static pages need no token, and nothing outside their folder is served", async () => {
  const { dir } = project({ "pages/index.html": "<p>console</p>", "secret.js": "secret" });
  const { send } = await echoing({ pages: `${dir}/pages`, token: TOKEN });
  expect(await send("/?job=x")).toMatchObject({
    text: "<p>console</p>",
    headers: { "content-security-policy": expect.stringContaining("frame-ancestors 'none'") },
  });
  expect((await send("/../secret.js", { headers: { authorization: `Bearer ${TOKEN}` } })).status).toBe(404);
});

test("a port that is taken is said to be", async () => {
  const { front } = await echoing();
  await expect(echoing({ port: Number(new URL(front.url).port) })).rejects.toThrow("is in use");
});
