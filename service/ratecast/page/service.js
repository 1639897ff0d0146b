// Calls to the service. Addresses are relative, so the page works behind a path prefix.

export class Refusal extends Error {
  /** `field` is the id of the input at fault, if there is one. */
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

export const get = (path) => call(path, {});

/** `body` is a Blob, which goes as it is, or an object, which goes as JSON. */
export function post(path, body, key, signal) {
  const file = body instanceof Blob;
  const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
  // A header holds bytes, and the service compares the key's in UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  return call(path, { method: "POST", headers, body: file ? body : JSON.stringify(body), signal });
}

async function call(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Refusal("The service cannot be reached, or the file has changed since it was chosen.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401) throw new Refusal("The API key is missing or wrong.", "key");
  const { message = `The service answered ${response.status}.`, field } = answer?.error ?? {};
  throw new Refusal(message, field);
}
