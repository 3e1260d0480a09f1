"""Role vectors compare across graphs: who in Les Misérables is like a karate club member?"""

import networkx as nx
from torch_geometric.utils import from_networkx

import pyg_csc as csc

roles = csc.models.Roles()
novel = nx.les_miserables_graph()
characters = roles(from_networkx(novel).update({'node_names': list(novel)}))
members = roles(from_networkx(nx.karate_club_graph()))

for node, description in ((33, "the club's president"), (11, 'a member with one friend')):
    print(f'{description}:', [name for name, _ in characters.most_similar(members[node], 3)])
