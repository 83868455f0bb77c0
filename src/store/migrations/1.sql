CREATE TABLE records (
    id TEXT {bytewise} NOT NULL,
    revision BIGINT NOT NULL,
    task_key TEXT {bytewise} NOT NULL,
    recorded_at BIGINT NOT NULL, -- microseconds since 1970
    subject TEXT {bytewise} NOT NULL,
    signature TEXT {bytewise} NOT NULL,
    event {bytes} NOT NULL,
    context {bytes} NOT NULL,
    verdict {bytes} NOT NULL,
    PRIMARY KEY (id, revision)
) {uncompressed};
CREATE INDEX records_by_time ON records (recorded_at);
CREATE INDEX records_by_signature ON records (signature, recorded_at);
CREATE INDEX records_by_subject ON records (subject, recorded_at) WHERE subject <> '';
CREATE INDEX records_by_task ON records (task_key) WHERE task_key <> id;

-- Settings and evidence, compressed with zstd, under the SHA-256 of the plain bytes.
CREATE TABLE blobs (
    digest TEXT {bytewise} PRIMARY KEY,
    bytes {bytes} NOT NULL
);

-- The leaves of the audit log's Merkle tree, in order.
CREATE TABLE leaves (
    position BIGINT PRIMARY KEY,
    id TEXT {bytewise} NOT NULL,
    revision BIGINT NOT NULL,
    hash {bytes} NOT NULL,
    UNIQUE (id, revision)
);

CREATE TABLE checkpoints (
    size BIGINT PRIMARY KEY,
    note TEXT NOT NULL,
    public_key TEXT NOT NULL
);
