client:
  - auth/2025-03-26-oauth-metadata-backcompat
  - auth/cross-app-access-complete-flow
