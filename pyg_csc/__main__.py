from pyg_csc.cli import run

if __name__ == '__main__':
    run()
