"""What `ppa` and `rsp` share."""

from pathlib import Path

from pripro_common.errors import InputError
from pripro_common.server_folder import OwnCertificate, ServerFolder


def own_certificate(
    certificate: Path | None = None, key: Path | None = None, authority: Path | None = None
) -> OwnCertificate | None:
    if certificate and key:
        return OwnCertificate(certificate, key, authority)
    if certificate or key or authority:
        raise InputError("give both --certificate and --key")
    return None


def renew(folder: ServerFolder, own: OwnCertificate | None) -> None:
    folder.renew(own)
    print(f"The certificate now lasts until {folder.identity().expires:%Y-%m-%d}. Restart the server to use it.")
