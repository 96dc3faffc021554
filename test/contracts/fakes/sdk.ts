const endpoint = process.env.AWS_ENDPOINT_URL;
if (!endpoint?.startsWith("http://127.0.0.1:")) throw new Error("AWS is not fenced off. Run this test with npm test.");

/** For mocked clients: a call that misses its mock ends at the server of test/support/aws-fence.ts. */
export const OFFLINE = {
  endpoint,
  region: "us-east-1",
  credentials: { accessKeyId: "test", secretAccessKey: "test" },
};

/** An error as the SDK throws it. */
export function awsError(name: string, httpStatusCode = 400): Error {
  return Object.assign(new Error(`${name} was the answer`), { name, $metadata: { httpStatusCode } });
}
