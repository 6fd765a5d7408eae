// A real OpenID provider for the browser tests: `node test-provider.js PORT REDIRECT_URI SECRET`.
// Its own sign-in page takes any password. A test first sends the claims of a login to `PUT /people/LOGIN`.
import { generateKeyPairSync, sign } from "node:crypto";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, redirect, secret] = process.argv.slice(2);
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const key = newKey();
const people = new Map();

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "deputy", client_secret: secret, redirect_uris: [redirect] }],
  claims: { profile: ["name", "preferred_username"], email: ["email", "email_verified"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...people.get(sub), sub }) }),
  jwks: { keys: [key.export({ format: "jwk" })] },
  pkce: { required: () => true },
});

/** For a person with `faulty`: their ID token with those claims changed, or signed with another key. */
function withFault(token) {
  const [header, payload] = token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  const { faulty } = people.get(claims.sub);
  if (!faulty) return token;
  const body = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...faulty })).toString("base64url")}`;
  return `${body}.${sign("sha256", Buffer.from(body), faulty.otherKey ? newKey() : key).toString("base64url")}`;
}

provider.use(async (context, next) => {
  if (context.method === "PUT") {
    people.set(context.path.split("/").pop(), await json(context.req));
    context.status = 204;
    return;
  }
  await next();
  if (context.body?.id_token) context.body.id_token = withFault(context.body.id_token);
  // Its pages would fetch a font from another host.
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  if (context.path === "/favicon.ico") context.status = 204;
});
provider.listen(port, "127.0.0.1");
