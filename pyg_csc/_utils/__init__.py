"""What any program needs: argument checks, files, threads, memory and seeds.

Importing the package does not import torch.
"""
