"""Non-local means takes the noise out of a chequerboard."""

import torch

import pyg_csc as csc

torch.manual_seed(0)
square = torch.arange(64) // 8
clean = ((square[:, None] + square) % 2).float()
noisy = clean + 0.2 * torch.randn(64, 64)
denoised = csc.models.non_local_means(noisy, search_radius=16, bandwidth=0.15, sigma=0.2).signal
print(f'error: {(noisy - clean).std():.2f} before, {(denoised - clean).std():.2f} after')
