import { expect, test } from "vitest";
import { sinkNames } from "./sink-names.ts";

test.each([
  [
    ["/data/out/usage", "/data/out/alerts/high"],
    ["usage", "alerts/high"],
  ],
  [
    ["/data/out/alerts", "/data/out"],
    ["out/alerts", "out"],
  ],
  [
    ["s3://a/out", "s3://b/out"],
    ["a/out", "b/out"],
  ],
  [
    ["s3://a/out", "/a/out"],
    ["s3://a/out", "/a/out"],
  ],
])("the sinks %j are told apart as %j", (outputs, names) => {
  expect(sinkNames(outputs)).toEqual(names);
});
