tls:
  acme: {domains: [events.example.com], email: ops@example.com, directory: "https://127.0.0.1:1/dir", directory_ca: "${CERT}", eab_key_id: id, eab_key: a2V5}
