"""Three ways to the penalised least-squares trigonometric polynomial, and its evaluation.

Each solver takes points of shape (n, m) in [0, 1], targets, weights that sum to 1, and a penalty
for each frequency in a box centred on 0. It returns complex coefficients in the penalty's shape.
The direct solvers work in the real, orthonormal functions cos(2π l·x) + sin(2π l·x).
"""

import numpy as np
from scipy import fft, linalg

from regression.solve import solve_penalised
from regression.threads import blocks

MAX_NUFFT_FEATURES = 3
_VALUES_PER_BLOCK = 1 << 21
_FEW_VALUES = 10_000  # quicker to sum than to plan a transform for
_CG_TOLERANCE = 1e-11


def solve_primal(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Solve the normal equations, with one unknown for each mode."""
    frequencies = _frequencies(penalty.shape)
    if penalty.ndim <= MAX_NUFFT_FEATURES:
        # The product of the functions l and l' is cos(2π (l - l')·x) + sin(2π (l + l')·x).
        doubled = tuple(2 * side - 1 for side in penalty.shape)
        density = _nufft(1, doubled, points, weights)
        offsets = frequencies @ np.array(density.strides) // density.itemsize
        centred = density.size // 2 + offsets[:, None]
        system = density.real.take(centred - offsets) - density.imag.take(centred + offsets)
        spectrum = _nufft(1, penalty.shape, points, weights * targets).ravel()
        moments = spectrum.real - spectrum.imag
    else:
        system, moments = np.zeros((penalty.size,) * 2), np.zeros(penalty.size)
        roots = np.sqrt(weights)
        for block in blocks(len(points), _VALUES_PER_BLOCK // penalty.size):
            design = _waves(points[block], frequencies) * roots[block, None]
            system += design.T @ design
            moments += (roots[block] * targets[block]) @ design
    scale = 1 / np.sqrt(1 + penalty.ravel())
    system = (system + np.diag(penalty.ravel())) * scale * scale[:, None]
    return _to_complex(scale * linalg.solve(system, scale * moments, assume_a="pos"), penalty.shape)


def solve_dual(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Solve the kernel system, with one unknown for each row."""
    frequencies = _frequencies(penalty.shape)
    deviation, roots = 1 / np.sqrt(penalty.ravel()), np.sqrt(weights)
    parts = blocks(penalty.size, _VALUES_PER_BLOCK // len(points))
    system = np.eye(len(points))
    for part in parts:
        design = _waves(points, frequencies[part]) * roots[:, None] * deviation[part]
        system += design @ design.T
    charges = roots * linalg.solve(system, roots * targets, assume_a="pos")
    moments = np.concatenate([charges @ _waves(points, frequencies[part]) for part in parts])
    return _to_complex(moments * deviation**2, penalty.shape)


def solve_nufft(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Solve the normal equations by conjugate gradients: their matrix is Toeplitz."""
    box = tuple(map(slice, penalty.shape))
    circulant = tuple(fft.next_fast_len(2 * side - 1) for side in penalty.shape)
    differences = _nufft(1, circulant, points, weights)
    density = fft.fftn(fft.ifftshift(differences))
    return solve_penalised(
        lambda coefficients: fft.ifftn(density * fft.fftn(coefficients, circulant))[box],
        penalty,
        _nufft(1, penalty.shape, points, weights * targets),
        _CG_TOLERANCE,
    )


SOLVERS = {"primal": solve_primal, "dual": solve_dual, "nufft": solve_nufft}


def evaluate(coefficients: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Evaluate a real trigonometric polynomial at points of shape (n, m)."""
    if coefficients.ndim <= MAX_NUFFT_FEATURES and coefficients.size * len(points) > _FEW_VALUES:
        return _nufft(2, coefficients.shape, points, coefficients).real.copy()
    frequencies = _frequencies(coefficients.shape)
    amplitudes = (coefficients.real - coefficients.imag).ravel()
    parts = blocks(len(points), _VALUES_PER_BLOCK // coefficients.size)
    return np.concatenate([_waves(points[part], frequencies) @ amplitudes for part in parts])


def _nufft(kind: int, modes: tuple[int, ...], points: np.ndarray, data: np.ndarray) -> np.ndarray:
    import finufft

    accuracy = 1e-15 * max(100, *modes)  # FINUFFT refuses less than rounding allows at this size
    # One thread, because a process that has started OpenMP threads hangs after a fork.
    plan = finufft.Plan(kind, modes, eps=accuracy, isign=-1 if kind == 1 else 1, nthreads=1)
    plan.setpts(*np.ascontiguousarray(2 * np.pi * points.T))
    return plan.execute(np.ascontiguousarray(data, np.complex128))


def _frequencies(box: tuple[int, ...]) -> np.ndarray:
    return np.indices(box).reshape(len(box), -1).T - np.array(box) // 2


def _waves(points: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    return np.sqrt(2) * np.cos(2 * np.pi * points @ frequencies.T - np.pi / 4)


def _to_complex(amplitudes: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    return (((1 - 1j) * amplitudes + (1 + 1j) * amplitudes[::-1]) / 2).reshape(box)
