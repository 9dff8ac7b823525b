client:
  - auth/2025-03-26-oauth-metadata-backcompat
  - auth/client-credentials-jwt
  - auth/cross-app-access-complete-flow
