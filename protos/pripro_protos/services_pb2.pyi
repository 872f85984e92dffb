from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StudyReply(_message.Message):
    __slots__ = ("study", "time")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    study: bytes
    time: float
    def __init__(self, study: _Optional[bytes] = ..., time: _Optional[float] = ...) -> None: ...

class PollRequest(_message.Message):
    __slots__ = ("announcement_digest", "models_digest")
    ANNOUNCEMENT_DIGEST_FIELD_NUMBER: _ClassVar[int]
    MODELS_DIGEST_FIELD_NUMBER: _ClassVar[int]
    announcement_digest: bytes
    models_digest: bytes
    def __init__(self, announcement_digest: _Optional[bytes] = ..., models_digest: _Optional[bytes] = ...) -> None: ...

class PollReply(_message.Message):
    __slots__ = ("announcement", "models")
    class ModelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    ANNOUNCEMENT_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    announcement: bytes
    models: _containers.ScalarMap[str, bytes]
    def __init__(self, announcement: _Optional[bytes] = ..., models: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("upload",)
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    upload: bytes
    def __init__(self, upload: _Optional[bytes] = ...) -> None: ...

class SeasonKeyReply(_message.Message):
    __slots__ = ("season_key", "closed_batches")
    SEASON_KEY_FIELD_NUMBER: _ClassVar[int]
    CLOSED_BATCHES_FIELD_NUMBER: _ClassVar[int]
    season_key: bytes
    closed_batches: int
    def __init__(self, season_key: _Optional[bytes] = ..., closed_batches: _Optional[int] = ...) -> None: ...

class EnrolRequest(_message.Message):
    __slots__ = ("token", "season", "blinded")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    SEASON_FIELD_NUMBER: _ClassVar[int]
    BLINDED_FIELD_NUMBER: _ClassVar[int]
    token: bytes
    season: int
    blinded: bytes
    def __init__(self, token: _Optional[bytes] = ..., season: _Optional[int] = ..., blinded: _Optional[bytes] = ...) -> None: ...

class EnrolReply(_message.Message):
    __slots__ = ("blind_signature", "batch")
    BLIND_SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    blind_signature: bytes
    batch: int
    def __init__(self, blind_signature: _Optional[bytes] = ..., batch: _Optional[int] = ...) -> None: ...

class OpenSeedsRequest(_message.Message):
    __slots__ = ("round", "pseudonyms", "sealed_seeds")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    PSEUDONYMS_FIELD_NUMBER: _ClassVar[int]
    SEALED_SEEDS_FIELD_NUMBER: _ClassVar[int]
    round: bytes
    pseudonyms: _containers.RepeatedScalarFieldContainer[bytes]
    sealed_seeds: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, round: _Optional[bytes] = ..., pseudonyms: _Optional[_Iterable[bytes]] = ..., sealed_seeds: _Optional[_Iterable[bytes]] = ...) -> None: ...

class OpenSeedsReply(_message.Message):
    __slots__ = ("pseudonyms", "challenge", "comparison_key")
    PSEUDONYMS_FIELD_NUMBER: _ClassVar[int]
    CHALLENGE_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_KEY_FIELD_NUMBER: _ClassVar[int]
    pseudonyms: _containers.RepeatedScalarFieldContainer[bytes]
    challenge: bytes
    comparison_key: bytes
    def __init__(self, pseudonyms: _Optional[_Iterable[bytes]] = ..., challenge: _Optional[bytes] = ..., comparison_key: _Optional[bytes] = ...) -> None: ...

class Cohort(_message.Message):
    __slots__ = ("round", "pseudonyms", "weights")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    PSEUDONYMS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    round: bytes
    pseudonyms: _containers.RepeatedScalarFieldContainer[bytes]
    weights: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, round: _Optional[bytes] = ..., pseudonyms: _Optional[_Iterable[bytes]] = ..., weights: _Optional[_Iterable[int]] = ...) -> None: ...

class CompareRequest(_message.Message):
    __slots__ = ("round", "points", "mixed_vectors", "mixed_products")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    MIXED_VECTORS_FIELD_NUMBER: _ClassVar[int]
    MIXED_PRODUCTS_FIELD_NUMBER: _ClassVar[int]
    round: bytes
    points: bytes
    mixed_vectors: bytes
    mixed_products: bytes
    def __init__(self, round: _Optional[bytes] = ..., points: _Optional[bytes] = ..., mixed_vectors: _Optional[bytes] = ..., mixed_products: _Optional[bytes] = ...) -> None: ...

class TableMasksRequest(_message.Message):
    __slots__ = ("round", "batch")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    round: bytes
    batch: int
    def __init__(self, round: _Optional[bytes] = ..., batch: _Optional[int] = ...) -> None: ...

class RoundBlobs(_message.Message):
    __slots__ = ("round", "blobs")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    BLOBS_FIELD_NUMBER: _ClassVar[int]
    round: bytes
    blobs: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, round: _Optional[bytes] = ..., blobs: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Blobs(_message.Message):
    __slots__ = ("blobs",)
    BLOBS_FIELD_NUMBER: _ClassVar[int]
    blobs: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, blobs: _Optional[_Iterable[bytes]] = ...) -> None: ...
