// An OAuth server on loopback, whose development login takes any name. Usage: node oidc.mjs PORT REDIRECT_URI
import Provider from "oidc-provider";

const [port, redirect] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "agent",
      client_secret: "agent-secret",
      redirect_uris: [redirect],
      grant_types: [
        "authorization_code",
        "refresh_token",
        "client_credentials",
        "urn:ietf:params:oauth:grant-type:device_code",
      ],
    },
  ],
  features: {
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    introspection: { enabled: true },
    revocation: { enabled: true },
  },
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  // Using a refresh token twice then revokes the whole grant.
  rotateRefreshToken: true,
  ttl: { AccessToken: 4 },
});
provider.listen(Number(port), "127.0.0.1");
