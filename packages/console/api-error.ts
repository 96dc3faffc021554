import { ApiError } from "../client/transport.ts";

export function apiErrorOf(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return new ApiError(0, `${location.origin} did not answer in time. Check that the host is running.`);
  }
  return new ApiError(0, String(error));
}

/** The API gave no verdict: the call may work later, and what it asked for may have been done. */
export function isInconclusive({ status }: ApiError): boolean {
  return status === 0 || status === 429 || status >= 500;
}
