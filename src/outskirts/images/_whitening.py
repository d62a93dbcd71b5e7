"""The map that turns Mahalanobis distance into plain distance."""

import torch


def whitening(deviations: torch.Tensor, ridge: float) -> torch.Tensor:
    """Give the matrix that makes these rows' spread equal in all directions, widest first.

    `ridge` is a share of the mean variance. It keeps directions that hold only noise from growing.
    """
    rows = deviations.float()
    variances, axes = torch.linalg.eigh((rows.T @ rows).double().cpu() / len(rows))
    scales = (variances.clamp(min=0) + ridge * variances.mean() + 1e-12).rsqrt()
    return (axes * scales).flip(1).float().to(rows.device)
