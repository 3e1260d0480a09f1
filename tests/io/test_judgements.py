import pytest

from pyg_csc.io.judgements import read_labels, read_scored_pairs

LABELS = {'007': ['spy'], 'NA': ['none']}
PAIRS = [('old', 'new', 1.5), ('cup', 'mug', 9.0)]


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize(
    'content',
    [
        'label,node\nspy,007\nnone,NA',
        ',node,label\n0,007,spy\n1,NA,none',
        ',class\n007,spy\nNA,none',
        'node,label,Remarks\n007,spy,ok\nNA,none',
        'index,agent,label\n0,007,spy\n1,NA,none',
        'id,node,label\n0,007,spy\n1,NA,none',
        ',agent,job\n0,007,spy\n1,NA,none',
        ',agent,label\n4,007,spy\n9,NA,none',
        'Unnamed: 0,agent,job\n0,007,spy\n1,NA,none',
        *(f'007,spy\nM,{gap}\nNA,none' for gap in ('NA', '', 'NaN', 'null', '#N/A', '?')),
    ],
)
def test_a_header_says_which_column_is_the_key(content, write):
    assert read_labels(write(content)) == LABELS


@pytest.mark.parametrize('header', ['airport,activity', '0,1'])
def test_a_header_of_two_columns_is_no_key(header, write):
    assert read_labels(write(f'{header}\nJFK,1\nSFO,2')) == {'JFK': ['1'], 'SFO': ['2']}


@pytest.mark.parametrize(
    ('header', 'row', 'columns'),
    [
        ('airport,activity,country', '{},{},us', 'airport,activity'),
        (',airport,activity,country', '{2},{0},{1},us', 'airport, activity'),
        ('land,airport,label', 'us,{},{}', 'airport,label'),
        ('Id,Label,Class', '{0},{0}!,{1}', 'Id,Class'),
    ],
)
def test_one_of_several_columns_has_the_labels(header, row, columns, write):
    rows = [row.format(*each) for each in [('JFK', 'hub', 0), ('LAX', 'small', 1)]]
    with pytest.raises(ValueError, match='--label-columns'):
        read_labels(path := write('\n'.join([header, *rows])))
    assert read_labels(path, columns=columns) == {'JFK': ['hub'], 'LAX': ['small']}
    with pytest.raises(ValueError, match='has the columns'):
        read_labels(path, columns='airport,size')


def test_row_numbers_without_a_header_are_refused_until_it_has_one(write):
    with pytest.raises(ValueError, match="Head those 'node' and 'label'"):
        read_labels(write(rows := '0,a,x\n1,b,x\n2,c,y'))
    assert read_labels(write(f',node,label\n{rows}')) == {'a': ['x'], 'b': ['x'], 'c': ['y']}


def test_quotes_make_a_class_of_na_and_a_key_of_a_hashtag(write):
    with pytest.raises(ValueError, match='double quotes'):
        read_labels(write('a,EU\n#ml,EU'))
    assert read_labels(write('a,"NA"\n"#ml",EU')) == {'a': ['NA'], '#ml': ['EU']}


def test_a_key_may_have_many_labels(write):
    assert read_labels(write('node label\na 1 2\nb 3\na 4')) == {'a': ['1', '2', '4'], 'b': ['3']}


@pytest.mark.parametrize(
    'content',
    [
        'Score;Word 1;Word 2\n1,5;old;new\n9;cup;mug',
        'word1\tword2\tPOS\tSimLex999\tconc(w1)\nold\tnew\tA\t1.5\t2\ncup\tmug\tN\t9\t5',
        ',word1,word2,score\n0,old,new,1.5\n1,cup,mug,9',
        'eins zwei Punkte\nold new 1.5\ncup mug 9',
    ],
)
def test_a_header_says_which_column_is_the_score(content, write):
    assert read_scored_pairs(write(content)) == PAIRS


@pytest.mark.parametrize(
    ('read', 'content', 'message'),
    [
        (read_labels, 'node,label', 'only a header'),
        (read_labels, 'label,node\n,a', 'holds no label'),
        (read_labels, 'node,label\n,a', 'line 2: expected a key and a label'),
        (read_scored_pairs, 'a,b,N/A\nc,d,1', 'line 1: expected two words'),
        (read_scored_pairs, 'word1,word2,score', 'only a header'),
        (read_scored_pairs, 'a,b,1\nTotal,,1', 'line 2: expected two words'),
        (read_scored_pairs, 'a,b,1\nc,d,nan', 'line 2: expected two words'),
        (read_scored_pairs, 'word1,word2,score\na,b,N/A\nc,d,2', 'line 2: expected two words'),
        (read_scored_pairs, 'a,b,N,1\nc,d,N,2', "head these 'word1'"),
    ],
)
def test_a_row_that_does_not_fit_is_named(read, content, message, write):
    with pytest.raises(ValueError, match=message):
        read(write(content))
