// An OAuth server on loopback that gives JWT access tokens for any resource. Usage: node issuer.mjs PORT KEY_ID
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, kid] = process.argv.slice(2);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const client = (id) => ({ client_id: id, client_secret: "secret", grant_types: ["client_credentials"], response_types: [] });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [{ ...key, kid }] },
  clients: [client("agent"), client("brief")],
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ scope: "tools other", audience, accessTokenFormat: "jwt" }),
    },
  },
  ttl: { ClientCredentials: (_, __, { clientId }) => (clientId === "brief" ? 1 : 600) },
});
provider.listen(Number(port), "127.0.0.1");
