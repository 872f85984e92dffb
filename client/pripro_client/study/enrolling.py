"""Joining a study, and getting each season's pseudonym."""

from contextlib import closing

from pripro_client.identity import Applicant, Identity
from pripro_client.ledger import LedgerFile
from pripro_client.study.link import Link
from pripro_client.study.membership import MOST_DELTA, Membership, check_cap
from pripro_common.cards import InvitationCard
from pripro_common.errors import InputError, PeerError
from pripro_common.messages import Enrolled, Invitation, decode, encode
from pripro_common.plan import Plan
from pripro_common.tasks.registry import known_tasks


def proposal(line: str, most_epsilon: float, file: LedgerFile) -> tuple[Membership, Plan]:
    """What the invitation asks for, if the owner allows it. Only the study is fetched; nothing is sent or stored."""
    check_cap(most_epsilon)
    card, earlier = InvitationCard.of_line(line), Membership.of(file)
    if earlier and earlier.state != "left" and earlier.card.invitation != card.invitation:
        raise InputError("this device has already joined with another invitation; run `pripro device leave` first")
    with closing(Link(card)) as link:
        study = link.study()
    if study.epsilon > most_epsilon:
        raise InputError(
            f"the study asks for ε = {study.epsilon:g} a season, and this device allows {most_epsilon:g}; "
            "a larger ε is weaker privacy, and --max-epsilon allows it"
        )
    if study.delta > MOST_DELTA:
        raise InputError(f"the study asks for δ = {study.delta:g}, and a device allows at most {MOST_DELTA:g}")
    plan = Plan(study, known_tasks())
    plan.check_deployable()
    if plan.digest != card.invitation.study:
        raise InputError("the study was set up with another version of PriPro; install that one")
    return Membership(card, study, most_epsilon), plan


def identity_for(season: int, invitation: Invitation, file: LedgerFile, link: Link) -> Identity | None:
    """Enrols if need be. None while the enrolment batch is still open."""
    application, signature, admitted = _notes(season, invitation)
    if not file.note(application):
        applicant = Applicant(invitation, link.season_key())
        if applicant.request.season != season:
            raise PeerError(
                f"the PPA is in season {applicant.request.season}, and by this device's clock it is {season}"
            )
        file.keep(application, applicant.to_bytes(), replace=False)
    applicant = Applicant.from_bytes(file.note(application) or b"")
    if not (stored := file.note(signature)):
        enrolled = link.enrol(applicant.request)
        applicant.finish(enrolled.blind_signature)  # A false one must not be kept.
        file.keep(signature, encode(enrolled))
        return None  # Asking about the batch on this connection would tie the question to the token.
    enrolled = decode(stored, Enrolled)
    if not file.note(admitted):
        if link.closed_batches() < enrolled.batch:
            return None
        file.keep(admitted, b"yes")
    return applicant.finish(enrolled.blind_signature)


def is_enrolled(season: int, invitation: Invitation, file: LedgerFile) -> bool:
    return file.note(_notes(season, invitation)[-1]) is not None


def _notes(season: int, invitation: Invitation) -> list[str]:
    return [f"{step} {invitation.token.hex()} {season}" for step in ("application", "signature", "admitted")]
