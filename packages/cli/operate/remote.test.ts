import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { loopbackServer } from "../../../test/support/loopback.ts";
import { createFullClient } from "../../client/client.ts";
import { remoteOptions, signingRegion } from "./remote.ts";

// The keys are the dummies that every test has.
beforeEach(() => void vi.stubEnv("AWS_SESSION_TOKEN", "session"));
afterEach(() => vi.unstubAllEnvs());

async function serverAnswering(status, headers = {}) {
  const { requests, url } = await loopbackServer((_, response) =>
    response.writeHead(status, headers).end('{"message":"Forbidden"}'),
  );
  return { requests, call: async (flags) => createFullClient(await remoteOptions(url, flags)).call("GET /jobs") };
}

it.each([
  ["https://a1b2c3.execute-api.eu-west-1.amazonaws.com", "eu-west-1"],
  ["https://A1B2C3.execute-api.cn-north-1.amazonaws.com.cn/", "cn-north-1"],
  ["http://127.0.0.1:8081", undefined],
  ["https://belayer.example.com", undefined],
  ["https://a.execute-api.eu-west-1.amazonaws.com.example.com", undefined],
])("takes the region to sign for from the host of %s", (url, region) => {
  expect(signingRegion(url, {})).toBe(region);
});

it("sends nothing of the AWS credentials to a plain URL", async () => {
  const { call, requests } = await serverAnswering(200);
  await call({});
  expect(Object.keys(requests[0].headers).filter((name) => /^(authorization|x-amz)/.test(name))).toEqual([]);
});

it("signs on request, in place of a token, and says what a refusal means", async () => {
  const { call, requests } = await serverAnswering(403);
  await expect(call({ sign: "eu-west-1", token: "for-serve" })).rejects.toThrow(/Forbidden.*execute-api:Invoke/);
  expect(requests[0].headers.authorization).toMatch(/Credential=test\/\d{8}\/eu-west-1\/execute-api\/aws4_request/);
  expect(requests[0].headers["x-amz-security-token"]).toBe("session");
  await expect(call({ sign: "Ireland" })).rejects.toThrow("--sign Ireland names no region");
});

it("follows no redirect with a signed request", async () => {
  const { call, requests } = await serverAnswering(307, { location: "/elsewhere" });
  await expect(call({ sign: "eu-west-1" })).rejects.toThrow("HTTP 307");
  expect(requests).toHaveLength(1);
});
