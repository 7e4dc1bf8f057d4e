"""Which attributes of a multi-label ARFF file are labels, as Mulan and MEKA say it."""

import re
from pathlib import Path
from xml.etree import ElementTree

from hpcfs.core.errors import InputError
from hpcfs.data.names import listing
from hpcfs.io.paths import mulan_files

_MEKA = re.compile(r"(?:^|[:\s])-[Cc]\s+(-?[0-9]{1,9})")
_MOVED = re.compile(r"weka\.filters\.\w+\.attribute\.(?:Remove|Reorder)-")


def is_mulan(labels: Path) -> bool:
    return labels.suffix.lower() == ".xml"


def declared_labels(path: Path, relation: str, names: list[str], given: Path | None) -> list[str]:
    """Follow the XML file that is given, or one beside the file, or else MEKA's `-C`."""
    xml = given if given and is_mulan(given) else None
    for file in [xml] if xml else mulan_files(path):
        labels = _mulan_labels(file)
        if xml and not labels:
            raise InputError(f"`labels=`: {file} is not Mulan's list of labels")
        if lacking := sorted(set(labels) - set(names)):
            if xml or len(lacking) < len(labels):
                raise InputError(f"{file} lists labels that {path} lacks: {listing(lacking)}")
        elif labels:
            return labels
    # Weka's filters keep the relation's name, even once they have moved the labels.
    if not (count := _MEKA.search(relation)) or _MOVED.search(relation, count.end()):
        return []
    if not 0 < abs(n_labels := int(count[1])) < len(names):
        raise InputError(f"{path}: its relation says -C {n_labels}, of {len(names):,} attributes")
    return names[:n_labels] if n_labels > 0 else names[n_labels:]


def _mulan_labels(file: Path) -> list[str]:
    try:
        root = ElementTree.parse(file).getroot()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file} is not valid XML ({error}); repair or remove it") from None
    return [label.attrib["name"] for label in root.iterfind(".//{*}label[@name]")]
