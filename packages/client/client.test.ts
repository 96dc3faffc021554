import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterEach, expect, test, vi } from "vitest";
import { createFullClient } from "./client.ts";
import type { Fetch } from "./transport.ts";

const JOB = "ab".repeat(16);
const reply = (status: number, body: unknown) => ({ status, text: async () => JSON.stringify(body) });

afterEach(() => vi.unstubAllGlobals().useRealTimers());

test("a request with an unknown outcome is sent again under the same id", async () => {
  const send = vi
    .fn<Fetch>()
    .mockRejectedValueOnce(new TypeError("fetch failed"))
    .mockResolvedValueOnce(reply(202, {}))
    .mockResolvedValueOnce(reply(503, { errors: ["the table is down"] }))
    .mockResolvedValueOnce(reply(200, { operation: null }))
    .mockResolvedValueOnce(reply(200, { operation: { checkpointId: 7 } }));
  expect(await createFullClient({ url: "http://api.test/", fetch: send }).checkpoint(JOB)).toBe(7);
  const [first, second, , , poll] = send.mock.calls;
  expect(second).toEqual(first);
  expect(poll[0]).toBe(`http://api.test/jobs/${JOB}/checkpoints/${JSON.parse(first[1].body as string).triggerId}`);
});

test("a refusal is thrown at once with its status, and a name stays text in the query", async () => {
  const send = vi.fn<Fetch>().mockResolvedValue(reply(404, { errors: ["there is no job"] }));
  const found = createFullClient({ url: "http://api.test", fetch: send }).job("a&b=c #d");
  await expect(found).rejects.toMatchObject({ name: "ApiError", status: 404, message: "there is no job" });
  expect(send.mock.calls.map(([url]) => new URL(url).searchParams.get("job"))).toEqual(["a&b=c #d"]);
});

test("only missing blobs are sent, and a presigned upload gets neither the token nor the API's fetch", async () => {
  const direct = vi.fn().mockResolvedValue(reply(200, ""));
  vi.stubGlobal("fetch", direct);
  const missing = [
    { sha256: "small" },
    { sha256: "large", upload: { url: "http://store.test/x", headers: { sum: "1" } } },
  ];
  const send = vi.fn<Fetch>(async (url) => reply(200, url.endsWith("missing") ? { missing } : { id: JOB }));
  const blobs = new Map(["there", "small", "large"].map((name) => [name, new TextEncoder().encode(name)]));
  const client = createFullClient({ url: "", fetch: send, token: "secret" });
  expect(await client.submit({ blobs, submission: {} as never })).toBe(JOB);
  expect(send.mock.calls.map(([url, { headers }]) => `${url} ${headers.authorization}`)).toEqual([
    "/belayer/blobs/missing Bearer secret",
    "/belayer/blobs/small Bearer secret",
    "/belayer/jobs Bearer secret",
  ]);
  expect(direct.mock.calls).toEqual([
    ["http://store.test/x", { method: "PUT", headers: { sum: "1" }, body: blobs.get("large") }],
  ]);
});

test("a cancel that the job cannot complete is an error, not a hang", async () => {
  vi.useFakeTimers();
  const send = vi.fn<Fetch>().mockResolvedValue(reply(200, { name: "stuck", status: "CANCELLING" }));
  const outcome = expect(createFullClient({ url: "", fetch: send }).cancel(JOB)).rejects.toThrow("still CANCELLING");
  await vi.advanceTimersByTimeAsync(60_000);
  await outcome;
});

test("the client bundles for a browser from its own files alone", async () => {
  const entryPoints = [fileURLToPath(new URL("index.ts", import.meta.url))];
  const { metafile } = await build({ entryPoints, bundle: true, platform: "browser", write: false, metafile: true });
  expect(Object.keys(metafile.inputs).filter((file) => !file.includes("packages/client/"))).toEqual([]);
});
