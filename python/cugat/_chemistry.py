"""The graph of a SMILES, made with RDKit, in the terms of cugat/molecules.h.

Saved models depend on every value here. Other inputs need a new `VERSION`, beside this one.
This file imports nothing from the package, so that the command can load it without torch.
"""

import functools
import json
import math
import zlib
from collections.abc import Iterable
from typing import Any

import rdkit
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler, rdMolDescriptors, rdPartialCharges
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.Scaffolds import MurckoScaffold

VERSION = 1
# RDKit's canonical order recurses along a molecule, and takes more than linear time.
_MAX_CHARACTERS, _MAX_ATOMS = 10_000, 1000
_MAX_CIP_STEPS = 1_000_000
_DIGITS = 4  # Rounding keeps a platform's last bits from the inputs.

_ELEMENTS = ("C", "N", "O", "F", "P", "S", "Cl", "Br", "I")
_HYBRIDS = ("SP", "SP2", "SP3")
_ORDERS = ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")
_DEGREES, _HYDROGENS, _RING_SIZES = (1, 2, 3, 4), (0, 1, 2, 3), (3, 4, 5, 6, 7)
_CENTRES, _DOUBLE_BONDS = ("R", "S"), ("E", "Z")
# Patterns of our own, since RDKit's counts of these change between its releases.
_GROUPS = {
    "donor": "[#7,#8;!H0]",
    "acceptor": "[$([#8;!+]),$([nX2]),$([NX1]),$([NX2]),$([NX3;!$(N-a);!$(N-*=[O,S,N])])]",
    "acid": "[$([O;H1,-1][C,S,P]=O),$([n;H1,-1]1nnnc1),$([n;H1,-1]1nncn1),"
    "$([N;H1,-1](C=O)S(=O)=O)]",
    "base": "[$([NX3,NX4&!H0;!$(N-[!#1;!C]);!$(N-C=,#*);!$(N=*)]),"
    "$([NX2,NX3&+;!$(N-[!#1;!C]);!$(N-C=O)]=C[NX3;!$(N-C=O)])]",
}
_PATTERNS = [Chem.MolFromSmarts(pattern) for pattern in _GROUPS.values()]
_ROTATABLE = Chem.MolFromSmarts("[!D1&!$(*#*)]-&!@[!D1&!$(*#*)]")
# A model keeps a checksum of their inputs, which shows whether another RDKit makes the same.
_PROBES = (
    "C[C@H](N)C(=O)O",
    "CC(=O)Nc1ccc(O)cc1",
    "C/C=C/C#N.[Na+].[Cl-]",
    "O=[N+]([O-])c1cc(Br)c2[nH]ccc2c1S(=O)(=O)N1CCN(C)CC1",
    "COP(=S)(OC)Oc1nc(I)c(C(F)(F)F)s1",
    "NC(=N)C1CC2CC1C1OC21",
)


def _marks(name: str, values: Iterable[object]) -> list[str]:
    return [f"{name}={value}" for value in values]


def _mark(value: object, values: Iterable[object]) -> list[int]:
    return [int(value == each) for each in values]


_OF_ATOM = [
    *_marks("element", [*_ELEMENTS, "other"]),
    *_marks("degree", _DEGREES),
    *_marks("hydrogens", _HYDROGENS),
    *_marks("hybridization", _HYBRIDS),
    *_marks("ring_size", _RING_SIZES),
    *_marks("chirality", _CENTRES),
    *("aromatic", "fused", "charge", "mass", *_GROUPS),
    *("logp", "refractivity", "polar_area", "partial_charge"),
]
_OF_MOLECULE = [
    *("logp", "refractivity", "polar_area", "weight", "atoms", "aromatic_share", "sp3_share"),
    *("rings", "rotatable_bonds", *(f"{group}s" for group in _GROUPS)),
]
_OF_BOND = [*_marks("order", _ORDERS), *_marks("stereo", _DOUBLE_BONDS), "conjugated", "in_ring"]


class _BadSmilesError(Exception):
    pass


def _read(smiles: str) -> Any:
    if len(smiles) > _MAX_CHARACTERS:
        raise _BadSmilesError(f"it is longer than the limit of {_MAX_CHARACTERS} characters")
    parameters: Any = Chem.SmilesParserParams()
    parameters.parseName = parameters.sanitize = parameters.removeHs = False
    # RDKit would drop other characters at either end, and read what is left.
    plain = smiles.isascii() and smiles.isprintable()
    raw = Chem.MolFromSmiles(smiles, parameters) if plain else None
    if raw is None or raw.GetNumAtoms() == 0:
        raise _BadSmilesError("it is no SMILES")
    if raw.GetNumHeavyAtoms() > _MAX_ATOMS:
        raise _BadSmilesError(f"it has more atoms than the limit of {_MAX_ATOMS}")
    molecule = Chem.MolFromSmiles(smiles)
    if molecule is None:
        problems = [problem.Message().strip() for problem in Chem.DetectChemistryProblems(raw)]
        raise _BadSmilesError("; ".join(problems[:1]) or "RDKit refuses it")
    return molecule


def _canonical(smiles: str) -> tuple[Any, list[int]]:
    """The molecule in the one order of all its spellings, and each atom's number in this one."""
    written = _read(smiles)
    for atom in written.GetAtoms():
        atom.SetAtomMapNum(0)
    molecule = Chem.MolFromSmiles(Chem.MolToSmiles(written))
    if molecule is None or molecule.GetNumAtoms() != written.GetNumAtoms():
        raise _BadSmilesError("RDKit cannot read its own spelling of it")
    order = written.GetProp("_smilesAtomOutputOrder").strip("[,]")
    return molecule, [int(number) for number in order.split(",")]


def _contributions(molecule: Any) -> list[list[float]]:
    """Each atom's logP, refractivity, polar area and partial charge, with its hydrogens' share."""
    whole = Chem.AddHs(molecule)
    rdPartialCharges.ComputeGasteigerCharges(molecule)
    crippen = rdMolDescriptors._CalcCrippenContribs(whole)
    areas = rdMolDescriptors._CalcTPSAContribs(molecule)
    rows = []
    for at, area in enumerate(areas):
        charge = molecule.GetAtomWithIdx(at).GetDoubleProp("_GasteigerCharge")
        rows.append([*crippen[at], area, charge if abs(charge) < math.inf else 0])
    for at in range(len(rows), whole.GetNumAtoms()):
        row = rows[whole.GetAtomWithIdx(at).GetNeighbors()[0].GetIdx()]
        row[0] += crippen[at][0]
        row[1] += crippen[at][1]
    return rows


def _matches(molecule: Any, pattern: Any) -> Any:
    return molecule.GetSubstructMatches(pattern, maxMatches=_MAX_CHARACTERS)


def _cip_code(part: Any) -> str:
    return str(part.GetProp("_CIPCode")).upper() if part.HasProp("_CIPCode") else ""


def _atom_features(molecule: Any) -> list[float]:
    atoms = [molecule.GetAtomWithIdx(at) for at in range(molecule.GetNumAtoms())]
    rings, shares = molecule.GetRingInfo(), _contributions(molecule)
    groups = [{at for (at,) in _matches(molecule, pattern)} for pattern in _PATTERNS]
    whole = [
        *(sum(column) for column in list(zip(*shares, strict=True))[:3]),
        sum(atom.GetMass() + atom.GetTotalNumHs() for atom in atoms),
        len(atoms),
        sum(atom.GetIsAromatic() for atom in atoms) / len(atoms),
        rdMolDescriptors.CalcFractionCSP3(molecule),
        rings.NumRings(),
        len(_matches(molecule, _ROTATABLE)),
        *map(len, groups),
    ]
    whole = [round(value, _DIGITS) for value in whole]
    features: list[float] = []
    for at, atom in enumerate(atoms):
        symbol = atom.GetSymbol()
        features += [*_mark(symbol, _ELEMENTS), int(symbol not in _ELEMENTS)]
        features += _mark(min(atom.GetDegree(), _DEGREES[-1]), _DEGREES)
        features += _mark(min(atom.GetTotalNumHs(), _HYDROGENS[-1]), _HYDROGENS)
        features += _mark(atom.GetHybridization().name, _HYBRIDS)
        features += _mark(min(rings.MinAtomRingSize(at), _RING_SIZES[-1]), _RING_SIZES)
        features += _mark(_cip_code(atom), _CENTRES)
        features += [int(atom.GetIsAromatic()), int(rings.NumAtomRings(at) > 1)]
        features += [atom.GetFormalCharge(), round(atom.GetMass())]
        features += [int(at in group) for group in groups]
        features += [round(share, _DIGITS) for share in shares[at]]
        features += whole
    return features


def _bond_features(bond: Any) -> list[int]:
    return [
        *_mark(bond.GetBondType().name, _ORDERS),
        *_mark(_cip_code(bond), _DOUBLE_BONDS),
        int(bond.GetIsConjugated()),
        int(bond.IsInRing()),
    ]


def _parent(molecule: Any) -> Any:
    """Its largest part, as near to neutral as it can be, and with no isotopes."""
    parts = Chem.GetMolFrags(molecule, asMols=True)
    largest = max(parts, key=lambda part: part.GetNumHeavyAtoms())
    flat = Chem.MolFromSmiles(Chem.MolToSmiles(largest, isomericSmiles=False)) or largest
    return rdMolStandardize.Uncharger().uncharge(flat)


def _graph(smiles: str) -> dict[str, Any]:
    molecule, numbers = _canonical(smiles)
    parent = _parent(molecule)
    rdCIPLabeler.AssignCIPLabels(molecule, maxRecursiveIterations=_MAX_CIP_STEPS)
    bonds = [molecule.GetBondWithIdx(at) for at in range(molecule.GetNumBonds())]
    return {
        "atom_numbers": numbers,
        "atom_names": [molecule.GetAtomWithIdx(at).GetSymbol() for at in range(len(numbers))],
        "atom_features": _atom_features(molecule),
        "bonds": [end for bond in bonds for end in (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())],
        "bond_features": [value for bond in bonds for value in _bond_features(bond)],
        "compound": Chem.MolToSmiles(parent),
        "scaffold": Chem.MolToSmiles(MurckoScaffold.GetScaffoldForMol(parent)),
    }


@functools.lru_cache(maxsize=1 << 14)  # Each fold, and each prediction, reads the table again.
def parse(smiles: str) -> str:
    """A cugat::Molecule, as JSON."""
    try:
        with rdBase.BlockLogs():
            return json.dumps(_graph(smiles), separators=(",", ":"))
    except (_BadSmilesError, RuntimeError, ValueError) as error:  # The last two are RDKit's.
        return json.dumps({"problem": str(error).strip().partition("\n")[0] or "RDKit refuses it"})


def _checksum() -> int:
    """It holds for any order of the atoms and the bonds, as a model's outputs do."""
    rows = []
    for graph in (json.loads(parse(smiles)) for smiles in _PROBES):
        widths = {"atom_features": len(_OF_ATOM + _OF_MOLECULE), "bond_features": len(_OF_BOND)}
        for name, width in widths.items():
            values = [value + 0.0 for value in graph[name]]
            rows += sorted(values[at : at + width] for at in range(0, len(values), width))
    return zlib.crc32(json.dumps(rows).encode())


def start(record: str) -> str:
    """A cugat::MoleculeFeatures, as JSON."""
    now = {"version": VERSION, "rdkit": rdkit.__version__, "checksum": _checksum()}
    then = json.loads(record) if record else now
    if then.get("version") != VERSION:
        raise ValueError(
            f"the model takes version {then.get('version')} of the inputs of molecules, "
            f"but this cugat makes version {VERSION}; update cugat"
        )
    if then["checksum"] != now["checksum"]:
        raise ValueError(
            f"RDKit {now['rdkit']} gives atoms or bonds other values than those the model was "
            f"trained on; pip install rdkit=={then['rdkit']}, or train it again"
        )
    return json.dumps(
        {
            "record": json.dumps(then),
            "of_atoms": [f"atom.{name}" for name in _OF_ATOM]
            + [f"molecule.{name}" for name in _OF_MOLECULE],
            "of_bonds": [f"bond.{name}" for name in _OF_BOND],
        }
    )
